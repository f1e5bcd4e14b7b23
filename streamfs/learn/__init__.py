"""Methods that learn from documents as well as from counts, and their evaluation."""
