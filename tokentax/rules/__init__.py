"""Rules as people see them: their file, their sentences and their ids. Nothing here imports anything heavy."""
