// Most classes are absent from most samples, and each of them needs its zero.

for (const button of document.querySelectorAll("[data-zeros]")) {
  const [examined, ...classes] = [...button.closest("details").querySelectorAll("tbody tr")].map((row) =>
    row.querySelectorAll("input"),
  );
  button.onclick = () =>
    examined.forEach((amount, column) => {
      if (amount.value) for (const boxes of classes) boxes[column].value ||= "0";
    });
}
