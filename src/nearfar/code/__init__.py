"""Files under the root: listing, reading and searching them."""
