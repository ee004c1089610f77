# SPDX-License-Identifier: MIT
"""The soak test. Clients log every lookup, and the logs are judged against the SA's history."""
