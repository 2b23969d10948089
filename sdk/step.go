package sdk

// Step is something that a flow can do: a built-in or a plugin.
type Step struct {
	Spec
	// Check, when set, looks at the arguments as the flow is loaded. One that is written with an expression is nil.
	Check func(literal Object) error
	// Run does the step with arguments that Bind has accepted. Its result becomes steps.ID.
	Run func(host Host, args Object) (any, error)
}

// Block is a list of steps that was given as an argument. The host runs it.
type Block interface{ IsBlock() }

// Condition is a boolean expression that was given as an argument. The host tests it.
type Condition interface{ IsCondition() }
