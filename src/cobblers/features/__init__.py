"""Columns made from free text, dates and categories of many levels."""
