"""The SICK LMS 2xx: its telegrams, and a driver."""
