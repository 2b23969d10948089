package broker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// newQueueWait outlasts the two seconds for which RabbitMQ's Mnesia may hold the commit of a new queue in memory. A broker
// that is killed in that time forgets the queue, and every message that it confirmed into it.
const newQueueWait = 3 * time.Second

type amqpPublisher struct {
	channel              *amqp.Channel
	exchange, routingKey string
	questions            chan returnQuestion
	ended                chan struct{} // closed with the channel, once reason is set
	reason               error
	alarm                atomic.Pointer[amqp.Blocking] // the broker's last word on its memory and disk
}

// returnQuestion asks whether the broker has given a message back.
type returnQuestion struct {
	id     string
	answer chan bool
}

func connectAMQP(target Target, address *url.URL, dial dialer) (publisher, error) {
	config := amqp.Config{Dial: dial, Properties: amqp.NewConnectionProperties()}
	config.Properties.SetClientConnectionName(clientName)
	if !target.Trusted { // or the library would read the files that the URL names
		config.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	connection, err := amqp.DialConfig(target.URL, config)
	if err != nil {
		return nil, err
	}
	query := address.Query()
	p := &amqpPublisher{exchange: query.Get("exchange"), routingKey: query.Get("routing_key"), questions: make(chan returnQuestion), ended: make(chan struct{})}
	if p.exchange == "" {
		p.routingKey = cmp.Or(query.Get("queue"), target.Name)
		if err := ensureQueue(connection, p.routingKey); err != nil {
			return nil, err
		}
	}
	p.channel, err = connection.Channel()
	if err != nil {
		return nil, err
	}
	go func(alarms <-chan amqp.Blocking) {
		for alarm := range alarms {
			p.alarm.Store(&alarm)
		}
	}(connection.NotifyBlocked(make(chan amqp.Blocking, 1)))
	go p.watch(p.channel.NotifyReturn(make(chan amqp.Return)), p.channel.NotifyClose(make(chan *amqp.Error, 1)))
	return p, p.channel.Confirm(false)
}

// ensureQueue looks before it declares, since declaring fails for a queue of another type, such as a quorum queue.
func ensureQueue(connection *amqp.Connection, name string) error {
	declare := func(how func(*amqp.Channel, string, bool, bool, bool, bool, amqp.Table) (amqp.Queue, error)) error {
		channel, err := connection.Channel() // an error closes it
		if err != nil {
			return err
		}
		defer channel.Close()
		_, err = how(channel, name, true, false, false, false, nil)
		return err
	}
	err := declare((*amqp.Channel).QueueDeclarePassive)
	switch refusal, _ := errors.AsType[*amqp.Error](err); {
	case refusal != nil && refusal.Code == amqp.NotFound:
		if err := declare((*amqp.Channel).QueueDeclare); err != nil {
			return err
		}
		time.Sleep(newQueueWait)
		return nil
	case refusal != nil && refusal.Code == amqp.AccessRefused: // a user who may only publish
		return nil
	}
	return err
}

// watch notes what the broker gives back. A return comes before its confirm, and one goroutine takes both the returns and
// the questions, so whoever has a confirm gets the right answer.
func (p *amqpPublisher) watch(returns <-chan amqp.Return, closes <-chan *amqp.Error) {
	defer close(p.ended)
	returned := map[string]bool{}
	for {
		select {
		case back, open := <-returns:
			if !open {
				returns = nil
			}
			returned[back.MessageId] = true
		case question := <-p.questions:
			question.answer <- returned[question.id]
			delete(returned, question.id)
		case reason := <-closes:
			p.reason = cmp.Or(reason, amqp.ErrClosed)
			return
		}
	}
}

func (p *amqpPublisher) closed() bool { return p.channel.IsClosed() }

func (p *amqpPublisher) blocked() error {
	if alarm := p.alarm.Load(); alarm != nil && alarm.Active {
		return fmt.Errorf("%w: it is %s", ErrFull, alarm.Reason)
	}
	return nil
}

func (p *amqpPublisher) publish(ctx context.Context, message Message) error {
	if err := p.blocked(); err != nil {
		return err
	}
	headers := make(amqp.Table, len(message.Headers))
	for name, value := range message.Headers {
		headers[name] = value
	}
	key := cmp.Or(p.routingKey, message.Type)
	const mandatory = true // without it, the broker confirms what no queue takes
	confirmation, err := p.channel.PublishWithDeferredConfirmWithContext(ctx, p.exchange, key, mandatory, false, amqp.Publishing{
		MessageId: message.ID, Type: message.Type, Timestamp: message.Time, AppId: clientName,
		Headers: headers, ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: message.Body,
	})
	if err != nil {
		return err
	}
	taken, err := confirmation.WaitContext(ctx)
	if err != nil {
		return err
	}
	question := returnQuestion{message.ID, make(chan bool, 1)}
	if p.closed() {
		<-p.ended
	}
	select {
	case p.questions <- question:
	case <-p.ended:
		return p.reason
	}
	switch returned := <-question.answer; {
	case returned && p.exchange == "":
		return fmt.Errorf("the queue %s does not exist", key)
	case returned:
		return fmt.Errorf("%w: no queue is bound to the exchange %s for %s", ErrRefused, p.exchange, key)
	case !taken:
		return fmt.Errorf("%w: it did not take the message, as when its queue is full", ErrFull)
	}
	return nil
}
