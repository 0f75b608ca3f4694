"""Jobs with columns, submitted as any surface would."""

from io import BytesIO

from askq.core.job import Job
from askq.jobs.plan import plan
from askq.jobs.question_file import read_questions
from askq.jobs.submit import submit


async def submit_grid(store, lines, columns, *, start=True, **options):
    """`lines` are those of a CSV file. Returns the batch's id."""
    job = Job.of(options | {"job": {"columns": columns}})
    file = read_questions(BytesIO("\n".join(lines).encode()), "rows.csv", job)
    return (await submit(await plan(file, store), start=start)).batch.id
