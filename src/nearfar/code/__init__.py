"""Questions about code: exact and ranked search, definitions, references and history."""
