# In the style of a Spring service: a shared envelope, traits, Jackson's subtypes, and a second file.
asyncapi: 3.0.0
info:
  title: Warehouse Service
  version: 2.4.0-SNAPSHOT
defaultContentType: application/json
servers:
  production:
    host: kafka.warehouse.invalid:9092
    protocol: kafka
channels:
  stockReserved:
    address: wms.stock.reserved
    messages:
      reserved:
        $ref: '#/components/messages/StockReserved'
  stockReservedV2:
    address: wms.stock.reserved.v2
    messages:
      reserved:
        $ref: '#/components/messages/StockReservedV2'
  shipments:
    $ref: '#/components/channels/shipments'
  counts:
    address: '{env}.StockCounts'
    parameters:
      env:
        default: prod
    messages:
      counted:
        $ref: '#/components/messages/com.acme.wms.StockCountedEvent'
operations:
  publishStockReserved:
    action: send
    channel:
      $ref: '#/channels/stockReserved'
components:
  channels:
    shipments:
      address: shipment-events
      messages:
        ShipmentEvent:
          traits:
            - $ref: '#/components/messageTraits/KeyedByShipment'
          payload:
            oneOf:
              - $ref: '#/components/schemas/ShipmentDispatchedEnvelope'
              - $ref: '#/components/schemas/ShipmentLostEnvelope'
  messageTraits:
    KeyedByShipment:
      bindings:
        kafka:
          key:
            type: string
            description: The `shipmentId`, so that one shipment's events stay in order.
  messages:
    StockReserved:
      name: StockReserved
      summary: Stock was set aside for an order.
      bindings: &keyedByOrder
        kafka:
          key: {type: string, description: orderId}
      payload:
        allOf:
          - $ref: 'common.yaml#/EventEnvelope'
          - properties:
              eventType: {const: stock.reserved}
              payload:
                $ref: '#/components/schemas/Reservation'
    StockReservedV2:
      name: StockReserved
      bindings: *keyedByOrder
      payload:
        allOf:
          - $ref: 'common.yaml#/EventEnvelope'
          - properties:
              eventType: {enum: [stock.reserved]}
              schemaVersion: {const: 2}
              payload:
                allOf:
                  - $ref: '#/components/schemas/Reservation'
                  - required: [price]
                    properties:
                      price:
                        $ref: 'common.yaml#/Money'
    com.acme.wms.StockCountedEvent:
      headers:
        type: object
        properties:
          eventId: {type: string}
          eventType: {type: string, enum: [STOCK_COUNTED]}
      payload:
        schemaFormat: application/vnd.aai.asyncapi+json;version=3.0.0
        schema:
          type: object
          required: [sku, counts]
          properties:
            sku: {type: string, pattern: '^\p{Alnum}+$'}
            countedOn: {type: string, format: date}
            counts:
              type: object
              additionalProperties: {type: integer, format: int32}
  schemas:
    Reservation:
      type: object
      additionalProperties: false
      required: [orderId, lines, status, reservedAt]
      properties:
        orderId: {type: string, format: uuid}
        status:
          type: string
          enum: [RESERVED, PARTIALLY_RESERVED, NO]
        reservedAt: {type: string, format: date-time}
        expedited: {type: boolean, default: false}
        lines:
          type: array
          minItems: 1
          items:
            $ref: '#/components/schemas/com.acme.wms.Line'
        tags:
          type: array
          items: {type: string}
    com.acme.wms.Line:
      type: object
      description: |
        One article.
        A kit has lines of its own.
      required: [sku, quantity, note]
      properties:
        sku: {type: string, maxLength: 20}
        quantity: {type: integer, format: int32, minimum: 1}
        note: {type: string, nullable: true}
        substitute:
          $ref: '#/components/schemas/com.acme.wms.Line'
    ShipmentDispatchedEnvelope:
      allOf:
        - $ref: 'common.yaml#/EventEnvelope'
        - properties:
            eventType: {const: ShipmentDispatched}
            aggregateType: {const: Shipment}
            payload:
              required: [shipmentId, destination]
              properties:
                shipmentId: {type: integer, format: int64}
                destination:
                  $ref: '#/components/schemas/Destination'
                payment:
                  oneOf:
                    - $ref: '#/components/schemas/Prepaid'
                    - $ref: '#/components/schemas/CashOnDelivery'
                  discriminator:
                    propertyName: '@type'
                    mapping:
                      prepaid: '#/components/schemas/Prepaid'
                      cod: '#/components/schemas/CashOnDelivery'
    ShipmentLostEnvelope:
      allOf:
        - $ref: 'common.yaml#/EventEnvelope'
        - properties:
            eventType: {const: ShipmentLost}
            aggregateType: {const: Shipment}
            payload:
              required: [shipmentId]
              properties:
                shipmentId: {type: integer, format: int64}
                details: {type: object}
    Destination:
      type: object
      discriminator: type
      required: [type, country]
      properties:
        type: {type: string}
        country: {type: string}
    HomeAddress:
      allOf:
        - $ref: '#/components/schemas/Destination'
        - properties:
            street: {type: string}
    Locker:
      allOf:
        - $ref: '#/components/schemas/Destination'
        - properties:
            type: {const: LOCKER}
            number: {type: integer}
    Prepaid:
      type: object
      properties:
        amount:
          $ref: 'common.yaml#/Money'
    CashOnDelivery:
      type: object
      properties:
        amount:
          $ref: 'common.yaml#/Money'
