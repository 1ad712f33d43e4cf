package api

import "sync/atomic"

// refusalCounts has, by HTTP status, how many requests were not carried out.
type refusalCounts [600]atomic.Int64
