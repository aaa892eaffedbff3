"""The watcher of a classifier. It keeps counts by cell, and recalibrates later windows from late labels."""
