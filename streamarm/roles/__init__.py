"""The long-running roles: ingest, miner and API."""
