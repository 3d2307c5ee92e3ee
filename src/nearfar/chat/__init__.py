"""`nearfar chat`: a model that uses the toolkit, in a terminal or a script. It needs the extra `chat`."""
