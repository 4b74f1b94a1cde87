"""What follows from saved runs alone: reports, comparisons and gates."""
