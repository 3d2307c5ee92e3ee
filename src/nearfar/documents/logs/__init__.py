"""Logs: telling one, finding why its build failed, and searching one of any size."""
