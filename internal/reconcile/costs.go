package reconcile

import (
	"context"
	"slices"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
)

// JobsMatched is the action of the records that keep what matched jobs cost.
const JobsMatched = "trilha.jobs_matched"

// A JobCost is what BigQuery says of a job that an act accounts for.
type JobCost struct {
	JobID string `json:"job_id"`
	// Call is the correlation_id that the job's label matched, if it did.
	Call string `json:"call,omitzero"`
	// Script is the id of the job that this one is a part of.
	Script      string   `json:"script,omitzero"`
	BytesBilled int64    `json:"bytes_billed"`
	Tables      []string `json:"tables,omitzero"`
}

// JobList is the metadata of a [JobsMatched] record.
type JobList struct {
	Jobs []JobCost `json:"jobs"`
}

// Costs lends calls the figures of their jobs. Each job counts once, however
// often it was reconciled.
type Costs struct {
	byCall, byJob map[string][]*JobCost
}

// LoadCosts reads every job that a reconciliation has matched.
func LoadCosts(ctx context.Context, t *trail.Trail) (*Costs, error) {
	indexes, err := t.Having(ctx, []index.Term{record.Action.Term(JobsMatched)})
	if err != nil {
		return nil, err
	}
	jobs := map[string]*JobCost{}
	for r, err := range t.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return nil, err
		}
		if r.Action() != JobsMatched {
			continue
		}
		list, err := r.Metadata[JobList]()
		if err != nil {
			return nil, err
		}
		for _, job := range list.Jobs {
			jobs[job.JobID] = &job
		}
	}
	c := &Costs{byCall: map[string][]*JobCost{}, byJob: map[string][]*JobCost{}}
	for _, job := range jobs {
		if job.Call != "" {
			c.byCall[job.Call] = append(c.byCall[job.Call], job)
		}
		if job.Script != "" {
			c.byJob[job.Script] = append(c.byJob[job.Script], job)
		}
		c.byJob[job.JobID] = append(c.byJob[job.JobID], job)
	}
	return c, nil
}

// Of sums the jobs of a call, which has a correlation_id and may have reported
// an execution.job_id. The tables are sorted. It reports false if it knows no job.
func (c *Costs) Of(correlationID, jobID string) (bytesBilled int64, tables []string, ok bool) {
	counted := map[*JobCost]bool{}
	for _, job := range slices.Concat(c.byCall[correlationID], c.byJob[bareJobID(jobID)]) {
		if !counted[job] {
			counted[job], bytesBilled, tables = true, bytesBilled+job.BytesBilled, append(tables, job.Tables...)
		}
	}
	slices.Sort(tables)
	return bytesBilled, slices.Compact(tables), len(counted) > 0
}
