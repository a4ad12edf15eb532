"""The Celery workers: judging, sweeping and webhook delivery."""
