"""The formats of the model APIs, parsed in one place for logs and for live requests.

`chat`, `responses` and `anthropic` each know one API and forge its replies. `gemini`, `bedrock` and `langchain`
are only read. `parse` takes a value of any of them, and gives the neutral types of `messages` and `usage`, with what
`price_terms` finds. `obstacles` tells which requests rules may answer, and `apis` makes the HTTP body of their answer.
"""
