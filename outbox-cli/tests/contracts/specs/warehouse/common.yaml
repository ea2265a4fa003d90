EventEnvelope:
  type: object
  required: [eventId, eventType, occurredAt, payload]
  properties:
    eventId: {type: string, format: uuid}
    eventType: {type: string}
    schemaVersion: {type: integer}
    occurredAt: {type: string, format: date-time}
    producer: {type: string}
    payload: {type: object}
Money:
  type: object
  required: [amount, currency]
  properties:
    amount: {type: number}
    currency:
      $ref: '#/Currency'
Currency:
  type: string
  enum: [EUR, NOK]
