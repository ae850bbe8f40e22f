"""Saving and loading the built-in agents."""
