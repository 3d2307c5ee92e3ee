"""JSON and YAML by their structure: keys, JSON Pointers, and the operations of an OpenAPI description."""
