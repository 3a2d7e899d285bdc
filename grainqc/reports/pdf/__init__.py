"""The PDFs of a management report and of a supplier's statement."""
