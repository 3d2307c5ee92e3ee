"""What a call may do and show: rules, the gate that applies them, and redaction."""
