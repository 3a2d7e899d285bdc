// The button that fills empty damage inputs with 0, in each column that has an amount examined.
// An empty input means "not assessed", and most defect classes are absent from most samples.

for (const button of document.querySelectorAll("[data-zeros]")) {
  const [examined, ...classes] = [...button.closest("details").querySelectorAll("tbody tr")].map((row) =>
    row.querySelectorAll("input"),
  );
  button.onclick = () =>
    examined.forEach((amount, column) => {
      if (amount.value) for (const inputs of classes) inputs[column].value ||= "0";
    });
}
