"""Run beside a client that openapi-python-client has generated, with a URL and a key."""

import io
import sys

from generated import AuthenticatedClient, models
from generated.api.classifying import classify, classify_batch
from generated.api.documents import learn, read_document
from generated.api.files import import_file
from generated.types import File

with AuthenticatedClient(base_url=sys.argv[1], token=sys.argv[2]) as client:
    print(
        learn.sync(client=client, body=models.NewDocument(text="free money", label="spam")).status
    )

    rows = File(io.BytesIO(b"text,label\nlunch at noon,ham\nwin money,spam\n"), "rows.csv")
    print("created", import_file.sync(client=client, body=models.ImportFileBody(file=rows)).created)

    print(classify.sync(client=client, body=models.ClassifyRequest(text="money")).label)

    texts = models.ClassifyBatchRequest(texts=["lunch", "money"], explain=True)
    print(*(result.label for result in classify_batch.sync(client=client, body=texts).results))

    print(read_document.sync("missing", client=client).status)
