# Names, words and unions that would not compile, or would lose a value, if taken as they come.
asyncapi: 3.0.0
channels:
  odd:
    address: odd
    messages:
      words:
        name: '")] fn main() {} // \'
        description: &words "Ends a comment */ \"quoted\" \\ \e[2J \u202e\r
          \n\n```\npanic!()\n```\n\n~~~rust\npanic!()\n~~~\n\n    panic!()\n\n\tpanic!()\n\n-     panic!()\n\n1.     panic!()\n\n>     panic!()\n\n/ <script>alert(1)</script>
          [Link] ![image](x) &amp; *bold* _slanted_ snake_case\n# Heading\n==="
        payload:
          required: [id]
          properties:
            id: {type: string}
            "\"\u202e)] pub x: u8, //": {type: integer, default: "`\n```"}
            state:
              oneOf:
                - {const: '*/"', description: *words}
                - {const: Self}
                - {const: '1'}
            native:
              type: string
              x-rust-type: {crate: std, version: '1', path: 'std::process::Command'}
      Option:
        payload:
          additionalProperties: {type: integer}
          properties:
            userId: {type: integer}
            user_id: {type: integer}
            extra: {type: integer}
            type: {type: integer}
            self: {type: integer}
            '': {type: integer}
            größe: {type: integer}
            sign: {enum: ['+', '-', a, A]}
            level: {type: integer, enum: [1, 2]}
            text: {$ref: '#/components/schemas/String'}
            result: {$ref: '#/components/schemas/Result'}
            initials: {title: a b, properties: {a: {type: boolean}}}
      Unions:
        payload:
          anyOf: [{required: [longest]}, {required: [alike]}]
          properties:
            longest:
              type: array
              items:
                anyOf:
                  - {required: [a], properties: {a: {type: integer}}}
                  - {required: [a, b], properties: {a: {type: integer}, b: {type: integer}}}
            alike:
              oneOf:
                - properties: {a: {type: integer}}
                - properties: {b: {type: integer}}
            absent:
              oneOf:
                - {required: [a], properties: {a: {type: [integer, 'null']}}}
                - {required: [b], properties: {b: {type: integer}}}
            kinds: {type: array, items: {type: [number, integer, string, boolean, 'null']}}
            open: {anyOf: [{enum: [a, b]}, {type: string}]}
            anything: {oneOf: [true, false, {type: string}]}
            code: {oneOf: [{const: 1}, {const: 2}]}
            loop: {$ref: '#/components/schemas/Loop'}
      cloud:
        payload:
          properties:
            specversion: {const: '1.0'}
            type: {const: com.acme.order.voided}
            data: {type: [string, 'null']}
components:
  schemas:
    String: {properties: {a: {type: string}}}
    Result: {enum: [Ok, Err]}
    Loop:
      oneOf:
        - {type: string}
        - {type: array, items: {$ref: '#/components/schemas/Loop'}}
