package harness

// Dev starts zapflow dev on this flows.yaml, and returns when its instances are paired. Its Sim is nil.
func Dev(t T, yaml string) *Service {
	t.Helper()
	s := NewService(t, nil, yaml)
	s.Process = Start(t, s.Dir, s.Env, s.Binary, "dev", "--listen", "127.0.0.1:0", "--sim-listen", "127.0.0.1:0")
	s.URL = s.Await(`\nAPI +(\S+)\n`)
	return s
}
