package engine

import (
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/sdk"
)

// control implements sdk.Control. Its calls that leave the process are in host_outside.go.
type control struct{ run *run }

func (c control) Run(block sdk.Block, vars sdk.Object) (last any, err error) {
	r := c.run
	defer r.view.with(vars)()
	for _, step := range block.(*flows.Block).Steps {
		if err := c.beforeStep(); err != nil {
			return nil, err
		}
		first := r.record.At
		result, err := c.runStep(step)
		if err != nil && (r.halt != nil || !step.ContinueOnError || first == r.record.At || r.record.Entries[first].Fatal) {
			return nil, err
		}
		if !r.record.Entries[first].Skipped {
			last = result
		}
	}
	return last, nil
}

// beforeStep is where a run may give up the Tx between two steps.
func (c control) beforeStep() error {
	r := c.run
	if r.halt != nil || r.record.Next() != nil {
		return r.halt
	}
	if r.flow.WritesGlobal {
		if err := r.lockGlobal(); err != nil {
			return err
		}
	}
	return r.commitIfLong()
}

func (c control) runStep(step *flows.Step) (any, error) {
	r := c.run
	again := r.record.Next() != nil
	next := record.Entry{Kind: record.KindStep, Name: step.Def.Name, ID: step.ID, Line: step.Pos.Line}
	return r.perform(next, func(current *record.Entry) (any, error) {
		r.view.scope.Now = current.Started
		if !again {
			wanted, err := c.wants(step)
			if !wanted {
				current.Skipped = err == nil
				return nil, err
			}
		}
		args, err := r.view.arguments(step, current, again)
		if err != nil {
			return nil, err
		}
		if !again {
			r.show(current, args)
		}
		outer := r.step
		r.step = step
		defer func() { r.step = outer }()
		return step.Def.Run(&r.host, args)
	})
}

// wants reports whether a new step is to run.
func (c control) wants(step *flows.Step) (bool, error) {
	if err := c.run.checkLimits(); err != nil {
		return false, err
	}
	if c.run.campaignCancelled() {
		return false, c.run.stop(cancelledReason)
	}
	passed, err := step.If.Test(&c.run.view.scope)
	if passed && err == nil && c.run.wouldConverse(step) {
		err = c.run.stop(withTeamReason)
	}
	return passed && err == nil, err
}

func (c control) Test(condition sdk.Condition, vars sdk.Object) (bool, error) {
	r, test := c.run, condition.(*flows.Condition)
	passed, err := r.perform(record.Entry{Kind: record.KindTest, Name: "if"}, func(current *record.Entry) (any, error) {
		defer r.view.with(vars)()
		scope := r.view.scope
		scope.Now, current.Args.Value = current.Started, r.redact(test.Source)
		if message, given := vars["message"].(*sdk.Message); given {
			scope.Event = new(*scope.Event)
			scope.Event.Message = message
			delete(scope.Vars, "message")
		}
		return test.Test(&scope)
	})
	return passed == true, err
}

func (c control) Once(name string, do func() (any, error)) (any, error) {
	return c.run.perform(record.Entry{Kind: record.KindInner, Name: name}, func(*record.Entry) (any, error) { return do() })
}

func (c control) Stop(handled bool) error {
	r := c.run
	if t := r.job.task; handled && t != nil {
		t.Handled = true
		if r.detached {
			r.dispatch().saveProgress()
		}
	}
	return r.stop("")
}

func (c control) Sleep(d time.Duration) error {
	r := c.run
	_, err := r.await("timer", func() (bool, error) {
		r.engine.Questions.leaveTurn(r)
		r.endLastWord()
		r.engine.Timers.Set(r.tx, waitTimer, r.key(), r.now().Add(d), r.tx.Encode(&task{Chat: r.lane().chat, Job: r.wakeJob()}))
		return true, nil
	})
	return err
}

func (c control) Ask(question sdk.Content, timeout time.Duration) (*sdk.Message, error) {
	r, questions := c.run, c.run.engine.Questions
	if r.view.scope.Event.Chat == nil {
		return nil, errNoChat
	}
	step := r.record.Inside.Index + 1
	_, err := r.await(record.AwaitTurn, func() (bool, error) {
		if skipped, err := (reply{r}).allowed(true, true); skipped != "" || err != nil {
			return false, c.stopOr(skipped, err)
		}
		return questions.takeTurn(r)
	})
	if err != nil {
		return nil, err
	}
	result, err := r.await(record.AwaitAnswer, func() (bool, error) {
		sent, err := r.host.Send(sdk.Outgoing{Content: question})
		if sent.Skipped != "" || err != nil {
			return false, c.stopOr(sent.Skipped, err)
		}
		if r.record.Question.Step != step {
			r.record.Question = record.Question{Step: step}
		}
		questions.open(r, sent.ID, question.Text, timeout)
		return true, nil
	})
	answer, answered := result.(map[string]any)
	if err != nil || !answered {
		return nil, err
	}
	message := new(sdk.Message)
	return message, sdk.Object(answer).Decode(message)
}

// stopOr ends a run whose question may not be sent, since no answer can come.
func (c control) stopOr(skipped string, err error) error {
	if err != nil {
		return err
	}
	return c.run.stop(skipped)
}
