"""Tokenizers, the vocabularies that extend them, and how well they split a corpus."""
