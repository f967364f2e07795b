"""The dashboard. It presents results, and analyses nothing itself."""
