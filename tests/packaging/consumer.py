#!/usr/bin/env python3
"""A user's program, which must also pass mypy --strict against the installed package."""

from typing import assert_type

import holdfast

with holdfast.Client() as client, client.lock("consumer", wait=60) as hold:
    print("token", assert_type(hold.token, int))
