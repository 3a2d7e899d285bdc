"""Everything that writes captures, extractions, references and labels."""
