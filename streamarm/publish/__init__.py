"""Versions, and how they reach readers."""
