"""Render a result as terminal text, JSON, JUnit, HTML or figures."""
