"""Agents that name the best arm, within a budget or at a stated confidence."""
