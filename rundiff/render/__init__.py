"""A report as text, JSON, Markdown, HTML, JUnit or SARIF."""
