"""Setting what people find later against what the models said."""
