"""The pages that span the stages, a module per subject."""
