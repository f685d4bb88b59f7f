select id as order_id, customer_id, cents / 100 as amount
from {{ ref('orders') }}
where status = 'paid'
