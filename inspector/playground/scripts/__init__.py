"""Worker scripts. Each stands alone, and imports only the library that it drives."""
