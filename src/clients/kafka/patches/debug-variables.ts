/** These variables would override our log level, and make kafkajs print records and credentials. */
delete process.env.KAFKAJS_LOG_LEVEL;
delete process.env.KAFKAJS_DEBUG_PROTOCOL_BUFFERS;
delete process.env.KAFKAJS_DEBUG_EXTENDED_PROTOCOL_BUFFERS;
