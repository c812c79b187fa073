"""What every other package shares: columns, outcomes, grouping, intervals and wording."""
