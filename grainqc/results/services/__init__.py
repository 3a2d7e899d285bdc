"""Everything that writes predictions, reviews, checks, alarms and shortlists."""
