"""Recipes, each of which turns a window into a named vector."""

from edge.features.recipes import DEFAULT_RECIPE, Recipe, Settings, find_recipe, register

__all__ = ["DEFAULT_RECIPE", "Recipe", "Settings", "find_recipe", "register"]
