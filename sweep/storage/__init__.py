"""Finished work on a disk or in S3."""
