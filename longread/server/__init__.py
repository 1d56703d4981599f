"""`longread serve` and its client. They exchange lines of JSON over a Unix socket."""
