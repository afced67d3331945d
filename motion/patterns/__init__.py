"""The hidden Markov model of where people walk."""
