"""Stand-ins: small data sets in a benchmark's own layout, for those who do not have its videos."""
