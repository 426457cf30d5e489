"""Following an object without a model, by its motion and its colours."""
