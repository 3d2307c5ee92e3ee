"""Tables of data, which are the sheets of a workbook and CSV files: their headers, and the rows that a query wants."""
