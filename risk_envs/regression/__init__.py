"""An arm's risk as a function of the features, learnt from its losses. Agents and rewards both read it."""
