"""Judging a policy by the logged decisions of another."""
