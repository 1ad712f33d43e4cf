module github.com/trilha-audit/trilha/bench

go 1.27
